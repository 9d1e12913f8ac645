"""Running a model for prediction, with torch or with ONNX Runtime, behind one interface."""
