#!/usr/bin/env bash
# Installs Trino, 825 MB of it, from conda-forge into the user's cache folder. Needs micromamba, and Java 17 to run it.
set -euo pipefail

folder=${XDG_CACHE_HOME:-$HOME/.cache}/downdraft/trino-434
[[ -n ${DOWNDRAFT_TRINO_URL:-}${DOWNDRAFT_TRINO_HOME:-} || -e $folder/ready ]] && exit
if ! command -v micromamba >/dev/null || ! command -v java >/dev/null; then
  echo 'The Trino tests need micromamba and Java 17 for their server. Install them, or set DOWNDRAFT_TRINO_URL.' >&2
  exit 1
fi

rm -rf "$folder"
# Trino is pure Java, so one platform's package serves all.
micromamba create --yes --quiet --channel conda-forge --prefix "$folder" --platform linux-64 --no-deps trino-server=434
touch "$folder/ready"
