#!/bin/sh
# Stands in for an hour of end-to-end tests on $COROLLARY_COMBINATION. Exit 0 is a pass, and exit 1 a failure.
if echo "$COROLLARY_COMPONENTS" | grep -qx wrap; then
  echo "the parcel is wrapped before it is packed"
  exit 1
fi
