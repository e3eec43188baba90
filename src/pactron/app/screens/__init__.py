"""One module for each screen. `view` gives the values of its template, and `ACTIONS` answer its forms."""
