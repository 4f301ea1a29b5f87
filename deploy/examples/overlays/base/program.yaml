# A Program's name is its Pulumi project's name, so each namePrefix makes a project of its own.
# This one has no resources, so that it runs without a cloud.
apiVersion: pulumi.com/v1
kind: Program
metadata:
  name: app
program:
  config:
    greeting:
      type: string
    apiToken:
      type: string
      secret: true
  outputs:
    message: ${greeting} from ${pulumi.project}/${pulumi.stack}
    authorization: Bearer ${apiToken}
