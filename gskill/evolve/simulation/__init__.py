"""This package simulates an agent and a proposer, so that searches can be compared cheaply.

It says nothing about any real model.
"""
