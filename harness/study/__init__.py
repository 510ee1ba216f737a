"""From a study file to a checked plan of work, before anything is trained."""
