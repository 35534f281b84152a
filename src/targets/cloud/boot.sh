# shellcheck shell=sh disable=SC2154
# What root runs on a new instance. sweepq puts the settings before it: see boot_script.cpp.

state=/var/lib/sweepq
host_key_file=/etc/ssh/ssh_host_ed25519_key
[ -e $state/booted ] && exit # GCE runs this at every start.
mkdir -p $state

# The watchdog comes first, so that the instance ends whatever goes wrong below.
printf '%s\n' "$watchdog" >$state/watchdog
echo "$deadline" >$state/deadline
cat >/etc/systemd/system/sweepq-watchdog.service <<EOF
[Service]
ExecStart=/bin/sh $state/watchdog
Restart=always
[Install]
WantedBy=multi-user.target
EOF
systemctl enable --now sweepq-watchdog ||
  { setsid sh $state/watchdog </dev/null >/dev/null 2>&1 & }

# sshd may take the usual "!" for a locked account.
id "$user" >/dev/null 2>&1 || useradd --create-home --shell /bin/bash --password '*' "$user"
chown "$user" $state/deadline

# The controller knows this key, so it can tell that it has reached the right machine.
(umask 077 && printf '%s' "$host_key" >$host_key_file)
ssh-keygen -y -f $host_key_file >$host_key_file.pub
systemctl reload ssh || systemctl reload sshd || kill -HUP "$(cat /run/sshd.pid)"

(umask 077 && printf '%s\n' "$boot" >$state/boot)
# Neither cloud sets HOME, and installers fail without it.
HOME=/root bash -e $state/boot </dev/null >$state/boot.log 2>&1
status=$?
if [ $status != 0 ]; then
  # Whoever logs in is told why, and nothing more.
  echo "$failure_mark (exit code $status): $(tail -n 3 $state/boot.log | tail -c 300 | tr '\n' ' ')" \
    >$state/failure
  client_key="command=\"cat $state/failure >&2; exit 1\" $client_key"
fi

for group in docker video render; do
  getent group $group >/dev/null && usermod --append --groups $group "$user"
done
keys=$(getent passwd "$user" | cut -d: -f6)/.ssh
(umask 077 && mkdir -p "$keys" && printf '\n%s\n' "$client_key" >>"$keys/authorized_keys")
chown -R "$user" "$keys"
restorecon -R "$keys" 2>/dev/null # For SELinux.
touch $state/booted
