"""Servos in software, which turn MuJoCo's joints.

They share no constant and no conversion with the drivers, so a mistake on either side shows.
"""
