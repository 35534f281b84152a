# shellcheck shell=sh disable=SC2154
# Ends the instance that it runs on. It needs no controller, no login and no metadata service.
# sweepq puts the settings before it: see boot_script.cpp.

state=/var/lib/sweepq

is_in_use() {
  [ ! -e $state/booted ] && [ "$now" -lt "$boots_by" ] && return
  grep -qsz '^supervise$' /proc/[0-9]*/cmdline
}

# When a controller last touched its file.
last_contact() {
  (cd "$(getent passwd "$user" | cut -d: -f6)" && stat -c %Y -- "$folder/contact") 2>/dev/null
}

# Whether $1 is a time, and has come.
has_come() {
  [ "$now" -ge "$1" ] 2>/dev/null
}

last_use=$(date +%s)
while :; do
  now=$(date +%s)
  is_in_use && last_use=$now
  contact=$(last_contact) && [ "$contact" -gt "$last_use" ] && last_use=$contact
  # The controller moves the deadline, at which the budget runs out, as instances come and go.
  if has_come $((last_use + abandoned_after + 1)) || has_come "$ends_at" ||
    has_come "$(cat $state/deadline)"; then
    shutdown -h now || poweroff -f
  fi
  sleep 1
done
