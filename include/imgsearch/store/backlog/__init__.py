"""The images that wait for a model. `filling` has the steps' view, and `model` says what a model must do."""
