"""What every layer needs: errors, checked models, compilation and vector algebra."""
