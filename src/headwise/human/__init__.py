"""People's data, joined to the stimuli and made ready for a fit."""
