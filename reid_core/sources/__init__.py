"""From a DATA or IMAGES argument to screened samples."""
