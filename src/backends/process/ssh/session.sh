# shellcheck shell=sh
# What systemd-logind does to a user's processes once they have logged out.

ends_with_session() {
  [ -n "${XDG_SESSION_ID-}" ] &&
    [ "$(busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager KillUserProcesses)" = 'b true' ]
} 2>/dev/null

# A scope of the user's own service manager is outside the session, and lasts if that manager lingers.
can_outlive_session() { ! ends_with_session || [ "$(loginctl show-user "$(id -u)" -p Linger)" = Linger=yes ]; } 2>/dev/null
