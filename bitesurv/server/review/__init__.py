"""This package is the API of the review page, where entomologists check the model's answers."""
