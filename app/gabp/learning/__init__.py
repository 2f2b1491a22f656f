"""From a table and a job to a trained model. The service, the command and the estimators all enter here."""
