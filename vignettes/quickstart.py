"""The main job: hold out test rows, cross-validate two formulas, and print the tidy table."""

import resamplr as rs

split = rs.initial_split(rs.datasets.ames(), prop=0.8, strata="Sale_Price", seed=502)
formulas = {
    "size": "log10(Sale_Price) ~ log10(Gr_Liv_Area)",
    "more": "log10(Sale_Price) ~ log10(Gr_Liv_Area) * Bldg_Type + ns(Year_Built, 4)",
}
print(
    split.training()
    .pipe(rs.vfold_cv, v=10, seed=1001)
    .fit_resamples(rs.workflow_set(formulas, {"lm": rs.linear_reg()}))
    .collect_metrics()
    .to_string()
)
