#!/bin/sh
# Put a random secret in each of the files named, unless it has one.
set -eu
for file in "$@"; do
    if [ ! -s "$file" ]; then
        secret=$(od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n')
        [ "${#secret}" -eq 64 ]
        printf %s "$secret" > "$file.new"
        # Each container has a user of its own. Only those that mount the volume see the file.
        chmod 444 "$file.new"
        mv "$file.new" "$file"
    fi
done
