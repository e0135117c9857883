B
Identity_3JCñi?ßá@?»W?