# Triage of each new GitHub issue. Copy this folder to somewhere outside the repository, move
# its .routines into a checkout that holds nothing secret, and in it:
#
#   export STEWARD_CONFIG=config.yaml ANTHROPIC_API_KEY=… REPO=/path/to/that/checkout
#   export DISCORD_URL=https://discord.com/api/webhooks/… HOOK_SECRET=$(openssl rand -hex 32)
#   steward task put triage.md
#   steward serve
#
# Then give the repository a webhook for "Issues", with that secret, whose address
# reaches /hooks/github on port 8080.
model: anthropic/claude-sonnet-5-6
workspace: ${REPO}
db: steward.db
policy: policy.yaml
listen: 8080
channels:
  maintainers: {kind: discord, url: "${DISCORD_URL}"}
alerts: [maintainers]
hooks:
  github: {kind: github, secret: "${HOOK_SECRET}"}
