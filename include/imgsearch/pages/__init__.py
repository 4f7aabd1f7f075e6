"""The images that a page names, and the words it puts around them."""
