# A feed digest to a chat. Copy this folder, and in it:
#
#   export STEWARD_CONFIG=config.yaml ANTHROPIC_API_KEY=… SLACK_URL=https://hooks.slack.com/services/…
#   steward channel test team
#   steward task put releases.md
#   steward schedule add releases --cron "0 9 * * *" --tz Europe/Berlin
#   steward serve
model: anthropic/claude-sonnet-5-6
channels:
  team: {kind: slack, url: "${SLACK_URL}"}
alerts: [team]
