"""What a person sees of a round of labelling: the page to label on, and the summary."""
