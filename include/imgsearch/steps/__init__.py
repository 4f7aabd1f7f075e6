"""The steps of the flow, one implementation each."""
