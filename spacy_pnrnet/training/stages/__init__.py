"""The stages that change the pipeline: label, fit, self-train and finish."""
