stack: dev
