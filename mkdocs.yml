site_name: Driveprint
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
