"""What Foreshock decides: embedding, clustering, lifecycles and alerts, and the commands that run them."""
