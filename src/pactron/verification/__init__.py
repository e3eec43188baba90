"""Working out a model's claims again from the table that it was fitted on."""
