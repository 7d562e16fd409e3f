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
      - section: Studies
        contents: [validation.qmd, ames.qmd, heuristics.qmd, ena.qmd, ena-options.qmd, tensor.qmd]
      - section: Topics
        contents:
          - splits.qmd
          - formulas.qmd
          - recipes.qmd
          - models.qmd
          - metrics.qmd
          - tuning.qmd
          - intervals.qmd
          - data.qmd
          - scale.qmd
          - extending.qmd
      - section: Reference
        contents: [reference/index.qmd, speed.qmd, architecture.qmd]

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
