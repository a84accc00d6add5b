"""What people read: a model, its reasons, its report and its predictions."""
