"""Using a trained model on clips: prediction, export and pictures."""
