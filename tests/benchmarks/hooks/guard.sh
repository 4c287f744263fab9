if grep -qE 'rm -rf|git reset --hard'; then echo 'That would destroy work.' >&2; exit 2; fi
