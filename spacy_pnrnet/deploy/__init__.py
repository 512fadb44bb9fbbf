"""Using a trained pipeline on whole collections, in processes or on Ray."""
