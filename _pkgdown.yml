destination: out/site
template:
  bootstrap: 5
reference:
- title: Fit and choose the penalty
  contents: [ridge_fit, cv_ridge, exactridge-support, ridge_structure, ridge_assess, ridge_criteria, ridge_convert]
- title: Use a model
  contents: [coef.ridge_path, predict.ridge_path, survfit.ridge_path, plot.ridge_path, plot.ridge_assessment]
- title: Inference and diagnostics
  contents: [summary.ridge_path, vcov.ridge_path, hatvalues.ridge_path, terms.ridge_path]
- title: Collinearity and theory
  contents: [ridge_collinearity, ridge_vif, ridge_moments]
- title: Other packages
  contents: [tidy.ridge_path, exactridge-reports, exactridge-parsnip, ridge_caret]
- title: Data
  contents: [tecator]
