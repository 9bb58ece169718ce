software-deployment-method: [conda]
# A failed job leaves the others to finish, and a killed one is redone without a question.
keep-going: true
rerun-incomplete: true
# The receipts in a study's folder tell what has changed, and the workflow has a lock of its own.
rerun-triggers: [mtime]
nolock: true
scheduler: greedy
quiet: [host, reason]
