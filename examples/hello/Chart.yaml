apiVersion: v2
name: hello
description: A web server with a generated password, and a Job that runs before the install
version: 0.1.0
