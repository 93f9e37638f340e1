"""A reader for each format of labels. `lpr.dataset.loading` chooses among them."""
