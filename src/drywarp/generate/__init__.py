"""GitHub workflows, the playbook and its flowcharts, from the manifest."""
