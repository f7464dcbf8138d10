"""The one way to call a model, the views that it is shown, and the trace of what happened."""
