"""From what users type (expressions and recipe files) to a checked plan."""
