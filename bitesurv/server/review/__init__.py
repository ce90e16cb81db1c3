"""The API behind the review page, on which entomologists check the model's answers."""
