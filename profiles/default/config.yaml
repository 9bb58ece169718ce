software-deployment-method: [conda]
# A failed job leaves the others to finish, and a killed one is redone without a question.
keep-going: true
rerun-incomplete: true
scheduler: greedy
quiet: [host, reason]
