#!/bin/sh
# Builds one implementation of the stock service, and puts one request to it.
set -eu
here=$(dirname "$0")
edits=$(awk 'NR == FNR { if ($1 == ENVIRON["COROLLARY_SERVICE"]) for (i = 1; i <= NF; i++) own[$i] = found = 1; next }
    $1 in own { sub(/^[^ ]* /, ""); print }
    END { exit !found }' "$here/makes.txt" "$here/edits.txt")
REQUEST=$COROLLARY_TEST exec awk "$(sed "$edits" "$here/stock.awk")" "$here/market.csv"
