"""From counts to a space: normalising, rotating and placing nodes."""
