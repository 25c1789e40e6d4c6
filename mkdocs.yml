site_name: Driveprint
site_description: Tells who drove a car, and how, from its signals.
site_dir: build/site
exclude_docs: |
  /site_hooks.py
  /__pycache__/
hooks: [docs/site_hooks.py]

theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from another host.
extra_css: [site.css]

markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [lib]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            members_order: source
            filters: ["!^_"]

nav:
  - Overview: README.md
  - install.md
  - Tutorials:
      - tutorial-household.md
      - tutorial-researcher.md
      - tutorial-integrator.md
      - tutorial-embedded.md
  - How to work with trips:
      - your-data.md
      - discover.md
      - profiles.md
      - journal.md
      - dashboard.md
      - fleets.md
  - How to follow a live car:
      - dongle.md
      - phone-live.md
      - mqtt-source.md
      - live-can.md
      - notifications.md
      - home-assistant.md
      - always-on.md
  - How to build on it:
      - python.md
      - virtual-car.md
      - own-app.md
      - own-source.md
      - deployment.md
      - boards.md
  - Reference:
      - glossary.md
      - commands.md
  - "Reference: files":
      - recordings.md
      - tables.md
      - phones.md
      - can-logs.md
      - mappings.md
      - plausibility.md
      - outputs.md
      - store.md
  - "Reference: apps":
      - identity.md
      - state.md
      - cruise.md
      - comfort.md
  - "Reference: system":
      - architecture.md
      - api.md
      - protocol.md
      - metrics.md
      - core.md
      - core-interface.md
  - "Reference: research":
      - results.md
      - speed.md
      - learning.md
      - papers.md
      - optimize.md
      - study.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
