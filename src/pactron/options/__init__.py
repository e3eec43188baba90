"""Every option of every job, declared once. Flags, help, recipes and the manual's table come from here."""
