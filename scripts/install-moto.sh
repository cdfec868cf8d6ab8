#!/usr/bin/env bash
# Installs moto, the tests' S3 server, from conda-forge into the user's cache folder. Needs micromamba.
set -euo pipefail

folder=${XDG_CACHE_HOME:-$HOME/.cache}/downdraft/moto-5.1-$(uname -m)
[[ -e $folder/ready ]] && exit
if ! command -v micromamba >/dev/null; then
  echo 'The S3 tests need micromamba to install their server. Install it, or set DOWNDRAFT_S3_URL.' >&2
  exit 1
fi

rm -rf "$folder"
create=(micromamba create --yes --quiet --channel conda-forge)
"${create[@]}" --prefix "$folder/python" python boto3 flask flask-cors cryptography requests xmltodict responses pyyaml
# moto is pure Python, so one platform's package serves all. Its other dependencies are for services other than S3.
"${create[@]}" --prefix "$folder/moto" --platform linux-64 --no-deps moto=5.1
touch "$folder/ready"
