#!/bin/sh
# Puts one request to one web service. $1 is a file with a service's name and its URL on each line.
set -eu
url=$(awk '$1 == ENVIRON["COROLLARY_SERVICE"] { print $2 }' "$1")
exec curl --silent --show-error --fail --globoff --get --data-urlencode "request=$COROLLARY_TEST" \
    --url "${url:?the service has no URL}"
