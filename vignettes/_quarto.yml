project:
  type: website
  pre-render: write_reference.py
  render: ["*.qmd", "reference/*.qmd"]

website:
  title: resamplr
  sidebar:
    style: docked
    search: true
    contents:
      - index.qmd
      - from-r.qmd
      - section: Split
        contents: [splits.qmd, validation.qmd, forecasts.qmd, data.qmd]
      - section: Model
        contents:
          - ames.qmd
          - formulas.qmd
          - recipes.qmd
          - text.qmd
          - models.qmd
          - trees.qmd
          - boosting.qmd
          - regression.qmd
          - grouped.qmd
          - survival.qmd
      - section: Tune
        contents: [tuning.qmd, ensembles.qmd, scale.qmd]
      - section: Compare
        contents: [metrics.qmd, intervals.qmd, hypotheses.qmd]
      - section: Explain and deliver
        contents: [explain.qmd, calibration.qmd, deliver.qmd]
      - section: Three fields
        contents: [heuristics.qmd, ena.qmd, ena-options.qmd, tensor.qmd]
      - section: Look-up
        contents:
          - reference/index.qmd
          - reference/packages.qmd
          - extending.qmd
          - saved-files.qmd
          - speed.qmd
          - architecture.qmd

format:
  html:
    theme: cosmo
    toc: true
    css: manual.css
    html-math-method: mathml
    grid: {body-width: 950px, sidebar-width: 250px, margin-width: 200px}

jupyter: python3
execute:
  daemon: false
