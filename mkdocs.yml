site_name: evaltrack
site_description: Is this model really better than that one?
hooks: [docs/site_hooks.py]
watch: [README.md, evaltrack]
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false # the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # A method's page shows only its module's docstring, as Markdown.
            docstring_style: null
            members: false
            filters: ["!^_"]
            show_root_toc_entry: false
            show_source: false
            show_bases: false
            docstring_section_style: list

nav:
  - Home: index.md
  - Guides:
      - guide-models.md
      - guide-runs.md
      - guide-corpus.md
  - Topics:
      - data.md
      - methods.md
      - metrics.md
      - statistics.md
      - calibration.md
      - report.md
      - dashboard.md
      - existing-runs.md
      - corpus.md
      - labels.md
      - production.md
      - team.md
      - record.md
      - cli.md
      - python.md
      - coming-from.md
  - glossary.md
  - Reference:
      - options.md
      - warnings.md
      - reference/python.md
      - reference/stats.md
      - reference/tests.md
      - reference/studies.md
      - reference/reports.md
      - reference/reading.md
      - reference/other-runs.md
      - reference/coding.md
      - reference/formats.md
  - For maintainers:
      - architecture.md
      - benchmarks.md
