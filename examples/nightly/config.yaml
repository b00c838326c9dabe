# A nightly check of a repository, whose fix you approve from your phone. Copy this
# folder to somewhere outside the repository, and in it:
#
#   export STEWARD_CONFIG=config.yaml ANTHROPIC_API_KEY=… REPO=/path/to/a/checkout
#   export NTFY_URL=https://ntfy.sh/A-TOPIC-NOBODY-CAN-GUESS PUBLIC_URL=https://steward.example.com
#   steward channel test phone
#   steward task put check.md
#   steward schedule add check --cron "0 3 * * *" --tz Europe/Berlin
#   steward serve
#
# PUBLIC_URL must reach port 8080 from the phone, as through a VPN or a proxy that adds TLS.
model: anthropic/claude-sonnet-5-6
workspace: ${REPO}
db: steward.db
listen: 8080
public_url: ${PUBLIC_URL}
channels:
  phone: {kind: ntfy, url: "${NTFY_URL}", private: true}
alerts: [phone]
