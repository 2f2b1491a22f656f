"""What people call the names that the API uses."""

STAGES = {
    "hyper_search": "Searching the settings",
    "weight_search": "Evolving the starting weights",
    "training": "Training",
    "calibration": "Calibrating the intervals",
    "cross_validation": "Cross-validating",
    "evaluation": "Measuring the errors",
}
TASKS = {"regression": "Regression", "classification": "Classification", "forecast": "Forecast"}
COLUMN_TYPES = {"number": "Number", "text": "Text", "date": "Date"}
SETS = {"test": "Test set", "train": "Training set"}
BASELINES = {
    "mean": "Always the mean",
    "last_value": "The last value",
    "majority": "The commonest class",
    "linear": "Linear model",
}
METRICS = {
    "rows": "Rows",
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "r2": "R²",
    "mape": "MAPE",
    "within_1_percent": "Within 1%",
    "within_2_percent": "Within 2%",
    "within_3_percent": "Within 3%",
    "coverage": "Inside the 90% interval",
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "log_loss": "Log loss",
    "error_rate": "Error rate",
}
PAIR_FINDINGS = {
    "better": "Better",
    "worse": "Worse",
    "no_real_difference": "No real difference",
    "untested": "Too few to test",
}
