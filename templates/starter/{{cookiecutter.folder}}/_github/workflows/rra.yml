name: rra

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  # The study's folder in this repository.
  CODE: .
  # Where pip gets rra. It is on no package index: a package of that name is someone else's.
  RRA_SOURCE: {{ "${{" }} vars.RRA_SOURCE {% if cookiecutter.rra_source %}|| '{{ cookiecutter.rra_source }}' {% endif %}{{ "}}" }}

jobs:
  rra:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - name: Know where rra comes from
        run: |
          case "$RRA_SOURCE" in
            git+*://* | https://* | ./*) ;;
            *)
              echo "::error title=Set RRA_SOURCE::Set the repository variable RRA_SOURCE" \
                "(Settings, Secrets and variables, Actions, Variables) to where you got rra:" \
                "git+https://HOST/PATH@COMMIT, the https address of its wheel," \
                "or ./PATH of a copy in this repository."
              exit 1
              ;;
          esac
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the history says which package versions are of the code's time
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install rra
        run: python -I -m pip install --quiet "$RRA_SOURCE"
      - name: Check
        run: rra check "$CODE" --format github
{% if cookiecutter.builds_on_push %}      # Once the experiments are long, build only on request, by adding to the next step:
      #   if: github.event_name == 'workflow_dispatch'
{% else %}      # Experiments can be long, so they run only on request: Actions, rra, Run workflow.
      # To run them on every push, delete the next step's `if`.
{% endif %}      - name: Build
        id: build
{% if not cookiecutter.builds_on_push %}        if: github.event_name == 'workflow_dispatch'
{% endif %}{% raw %}        # --trust: the code is your own, so it may run where no sandbox works.
        run: rra build "$CODE" -o "$RUNNER_TEMP/build" --trust
      - name: Keep the artifact and its record
        if: ${{ !cancelled() && steps.build.outcome != 'skipped' }}
        uses: actions/upload-artifact@v6
        with:
          name: rra-build
          include-hidden-files: true # the manifest lists them
          path: |
            ${{ runner.temp }}/build/artifact
            ${{ runner.temp }}/build/record
            ${{ runner.temp }}/build/report.html{% endraw %}
